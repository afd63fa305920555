from laneproof.extend import main

main("packing")
