import json


def test_a_notebook_gives_its_cells_and_what_they_printed(document, tmp_path):
    outputs = [
        {"output_type": "stream", "text": ["\x1b[31m42\x1b[0m\n"]},
        {"output_type": "display_data", "data": {"image/png": "iVBOR"}},
    ]
    cells = [
        {"cell_type": "markdown", "source": ["# Größe\n", "![a](data:image/png;base64,iVBOR)"]},
        {"cell_type": "code", "source": "print(6 * 7)", "outputs": outputs},
    ]
    (path := tmp_path / "a.ipynb").write_text(json.dumps({"cells": cells}), "utf-8-sig")
    assert document(path).text == "# Größe\n![a]()\n\n```\nprint(6 * 7)\n```\n\n```\n42\n```"
    assert document(path).warnings == ("Pictures that its cells drew were not read: 1.",)
