"""What the author of a profile or a supplier can count on."""

from contextlib import nullcontext
from types import SimpleNamespace

import pytest
from attrs import frozen
from attrs.validators import ge

import inward
import inward_ask
import inward_models
import inward_serve
from inward import internalize
from inward.internalize import Completion, Fetched
from support import plugin, profile
from support.serving import serving
from support.weights import write_gguf


@frozen
class Params:
    top: int = inward.parameter(3, help="how many", validator=ge(1))
    share: float = inward.parameter(1.0, help="how much")
    title: str = inward.parameter("", help="put first", for_answering=True)


def load(_model, context):
    def generate(_messages, options):
        yield f"{Params(**options.params).title} {context.home.name}"
        yield Completion(stop_reason="stop", tokens_reused=1, tokens_computed=1, tokens_generated=1)

    mount = SimpleNamespace(size_bytes=1, generate=generate)
    return nullcontext(SimpleNamespace(window=None, mount=lambda _: nullcontext(mount)))


@pytest.fixture
def having(make_kernel, source):
    """Gives a kernel with a profile of these options, and the function that creates with it."""

    def make(*plugins, suppliers=(), **options):
        ours = plugin("p", internalizer_profiles=[profile(**options)], suppliers=suppliers)
        kernel = make_kernel(ours, *plugins)
        return kernel, lambda **params: internalize.create(
            kernel, source, model="m", profile="upper", params=params
        )

    return make


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"tpo": 2}, "Did you mean top?"),
        ({"top": "many"}, "expected int"),
        ({"top": 0}, ">= 1"),
        ({"title": []}, "expected str"),
    ],
)
def test_a_wrong_parameter_is_refused_before_any_build(having, home, given, cause):
    with pytest.raises(inward.UsageError) as refusal:
        having(params=Params)[1](**given)
    assert (cause in refusal.value.message, home.exists()) == (True, False)


def test_only_what_changes_the_adapter_builds_again(having):
    _, create = having(params=Params)
    assert create().manifest.chunking_params == {"top": 3, "share": 1.0}
    assert [
        create(**p).cache_hit for p in ({"top": 3}, {"share": 1}, {"title": 7}, {"top": 2})
    ] == [True, True, True, False]


def test_the_runtime_gets_its_parameters_and_the_context_also_in_a_server(having, source):
    kernel, create = having(inward_ask, inward_serve, params=Params, load=load)

    def ask(**options):
        return inward_ask.ask(kernel, "Well?", **options)

    assert ask(source=source, profile="upper").answer == " home"
    made = create().artifact_id
    assert ask(artifact_id=made, params={"title": "A"}).answer == "A home"
    with pytest.raises(inward.UsageError, match="fixed"):
        ask(artifact_id=made, params={"top": 9})
    with serving(kernel):
        served = ask(source=source, profile="upper", params={"title": 2024})
    assert (served.answer, served.answered_by, served.cache_hit) == ("2024 home", "serve", True)


def test_eval_passes_on_a_parameter_for_answering(run_command, source, tmp_path):
    (questions := tmp_path / "questions.csv").write_text("question,answer\nWell?,quince\n")
    ours = plugin("p", internalizer_profiles=[profile(params=Params, load=load)])
    flags = "--source", source, "--questions", questions, "--profile=upper", "--param=title=quince"
    assert run_command("eval", *flags, plugins=[inward_ask, ours]).json[0]["correct"] == 1


def test_a_parameter_named_context_that_has_a_default_is_left_alone(having):
    kernel, _ = having(load=lambda _model, context=4096: context)
    [declared] = kernel.declared(inward.Profile)
    assert internalize.load_runtime(kernel, declared, inward.Model("m")) == 4096


def test_a_build_goes_on_from_its_checkpoints_which_gc_keeps_for_a_week(having, clock, home):
    steps = []

    def build(request):
        steps.append(len(list(request.checkpoints.iterdir())))
        (request.checkpoints / str(steps[-1])).touch()
        if steps[-1] < 2:
            raise KeyboardInterrupt
        request.adapter.touch()

    kernel, create = having(build=build)
    for days in (8, 6, 6):
        with pytest.raises(KeyboardInterrupt):
            create()
        clock.advance(days * 86_400)
        internalize.gc(kernel)
    create()
    assert (steps, list(home.rglob("checkpoints/*"))) == ([0, 0, 1, 2], [])


def test_checkpoints_outlive_a_kill_but_not_their_program(cli, source):
    code = """
        import os
        def build(request):
            if not (mark := request.checkpoints / "half").exists():
                mark.touch()
                os.kill(os.getpid(), 9)
            request.adapter.touch()
        @inward.hookimpl
        def inward_internalizer_profiles():
            yield inward.Profile("long", version="1", adapter_format="x", build=build,
                determinism="best_effort",
                program=lambda: inward.Program.of_recipe(os.environ["R"]))
    """
    cli.install("long", code)
    for recipe, exit_code in (("1", -9), ("2", -9), ("2", 0)):
        cli.create(source, "--profile=long", env={"R": recipe}, code=exit_code)


def test_a_new_version_strands_an_artifact_and_gc_takes_it(having, make_kernel):
    old = having()[1]().artifact_id
    assert internalize.gc(make_kernel()).removed == (), "an absent profile strands nothing"
    kernel, create = having(version="2")
    new = create().artifact_id
    assert {a.artifact_id: a.state for a in internalize.list_artifacts(kernel)} == {
        old: "stranded",
        new: "present",
    }
    assert internalize.inspect(kernel, old).status == "stranded"
    assert [(r.artifact_id, r.reason) for r in internalize.gc(kernel).removed] == [
        (old, "stranded")
    ]


def test_a_replaced_model_strands_an_artifact_until_it_is_built_again(having, tmp_path):
    kernel, create = having(inward_models, accepts=lambda model: True)
    inward_models.adopt(kernel, write_gguf(tmp_path / "a.gguf"), name="m")
    made = create().artifact_id
    inward_models.forget(kernel, "m")
    assert internalize.inspect(kernel, made).status == "valid"
    (other := write_gguf(tmp_path / "b.gguf")).write_bytes(other.read_bytes() + bytes(32))
    inward_models.adopt(kernel, other, name="m")
    assert "was replaced" in internalize.inspect(kernel, made).problems[0]
    assert create().rebuild_reason == "The model m has changed."
    assert internalize.inspect(kernel, made).status == "valid"


def test_a_supplier_that_fails_halfway_costs_a_warning_and_leaves_nothing(having):
    def broken(request):
        (request.extras / "half").touch()
        request.adapter.write_text("half")
        return "nonsense"

    def good(request):
        request.adapter.write_text("whole")
        return Fetched("elsewhere")

    suppliers = [
        inward.Supplier("a", broken),
        inward.Supplier("b", lambda _: Fetched("x")),
        inward.Supplier("c", good),
    ]
    kernel, create = having(suppliers=suppliers, build=lambda _: 1 / 0)
    made = create()
    artifact = internalize.verify(kernel, made.artifact_id)
    assert (artifact.adapter.read_text(), artifact.extras) == ("whole", ())
    assert (len(made.warnings), made.manifest.origin) == (2, ("c", "elsewhere"))


def test_each_schema_has_an_id_of_its_own():
    assert len({schema["$id"] for schema in internalize.schemas().values()}) == len(
        internalize.schemas()
    )
