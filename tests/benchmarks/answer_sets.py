"""Public sets of documents and questions, and how an answer to one is judged."""

import json
import re
from pathlib import Path
from typing import NamedTuple

_NUMBER = re.compile(r"\d[\d,]*(?:\.\d+)?")
_SMALL_WORDS = {"a", "an", "the", "of", "and", "to", "in"}


class Question(NamedTuple):
    text: str
    answer: str
    document: str | None = None


def write_set(file, folder):
    """Write its documents to the folder, and give its questions. SQuAD's layout is taken too."""
    data = json.loads(Path(file).read_text())
    if "data" in data:
        articles = {f"{article['title']}.txt": article["paragraphs"] for article in data["data"]}
        documents = {name: "\n\n".join(p["context"] for p in ps) for name, ps in articles.items()}
        asked = (qa for ps in articles.values() for paragraph in ps for qa in paragraph["qas"])
        questions = [Question(qa["question"], qa["answers"][0]["text"]) for qa in asked]
    else:
        documents = data["documents"]
        questions = [
            Question(q["question"], str(q["answer"]), q.get("document")) for q in data["questions"]
        ]
    for name, text in documents.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return questions


def spread(questions, count):
    return questions[:: max(1, len(questions) // count)][:count]


def is_right(answer, expected):
    """It has all the expected numbers or, where there are none, most of the expected words."""
    if numbers := _numbers(expected):
        return numbers <= _numbers(answer)
    wanted = _words(expected) - _SMALL_WORDS or _words(expected)
    return 2 * len(wanted & _words(answer)) > len(wanted)


def _numbers(text):
    return {float(number.replace(",", "")) for number in _NUMBER.findall(text)}


def _words(text):
    return set(re.findall(r"\w+", text.lower()))
