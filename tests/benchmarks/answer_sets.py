"""Public sets of documents and questions, and how an answer to one is judged."""

import json
from pathlib import Path
from typing import NamedTuple

from inward_ask.evaluation._grading import is_loosely_right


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
    return is_loosely_right(answer, [expected])
