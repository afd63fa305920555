from laneproof.extend import main

main("regions")
