"""The model, the document and the question that the timed benchmarks share."""

from pathlib import Path

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
HANDBOOK = Path(__file__).parents[2] / "examples" / "handbook.md"
QUESTION = "When do backups run?"
TOKENS = 4_000


def write_document(path, tokens=TOKENS):
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_pretrained(MODEL)
    path.write_text(tokenizer.decode((tokenizer.encode(HANDBOOK.read_text()).ids * 20)[:tokens]))
    return path
