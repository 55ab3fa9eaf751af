from support import HANDBOOK, SMALL_MODEL


def test_a_second_home_answers_from_a_real_models_state_without_reading(cli, tmp_path):
    def ask(name, table):
        (home := tmp_path / name).mkdir()
        (home / "config.toml").write_text(f"[share]\nurl = '{tmp_path / 'store'}'\n{table}")
        (copy := home / f"{name}.md").write_text(HANDBOOK.read_text()[:600])
        for pushed in cli("share", "list", "--home", home).json if not table else ():
            cli("models", "trust", pushed["signer"], "--home", home)
        flags = "--model", SMALL_MODEL, "--profile=llamacpp", "--max-tokens=8", "--format=json"
        return cli("ask", "--home", home, "--source", copy, *flags, "What is this about?").json

    first, second = ask("strong", "push = true"), ask("weak", "")
    assert (first["fetched"], second["fetched"], second["warnings"]) == (False, True, [])
    assert (second["answer"], second["tokens_reused"]) == (first["answer"], first["tokens_reused"])
