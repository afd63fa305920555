from laneproof.extend import Symptom


def known_defect(symptom: Symptom) -> str | None:
    return None
