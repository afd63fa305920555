from laneproof.extend import main

main("tensor_core")
