"""Source text as it is shown in a message."""


def shortened(text: str, width: int = 90) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def literally(text: str) -> str:
    """Source text as part of a format string."""
    return text.replace("{", "{{").replace("}", "}}")
