"""The studies of one upload's questions, which gain and lose their waves together."""

from ntma.study.study import Study


def other_questions(study: Study, device: str = "auto") -> list[Study]:
    return [Study.open(folder, device=device) for folder, _ in study.questions if folder != study.folder]


def sharing_last_wave(study: Study) -> list[Study]:
    """This study, and then those of the other questions whose last wave is the same."""
    last = study.waves.tail(1)
    return [study, *(other for other in other_questions(study) if other.waves.tail(1).equals(last))]
