from laneproof.extend import main

main("sparse")
