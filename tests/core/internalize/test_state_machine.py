"""The store against a model of it that fits on a page."""

import itertools
import shutil
import tempfile
from pathlib import Path

import pytest
from attrs import define
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import Bundle, RuleBasedStateMachine, invariant, rule

import inward
from inward import internalize
from inward.testing import Clock
from support import plugin, profile

SESSIONS = st.sampled_from("ab")
NEVER = float("inf")


@define
class Known:
    text: str
    expires: float
    is_damaged: bool = False


class Store(RuleBasedStateMachine):
    ids = Bundle("ids")

    def __init__(self):
        super().__init__()
        self.folder, self.clock, self.now = Path(tempfile.mkdtemp()), Clock(), 0
        plugins = [plugin("p", internalizer_profiles=[profile()])]
        self.kernel = inward.Kernel(plugins, home=self.folder / "home", clock=self.clock)
        self.source = self.folder / "source"
        self.artifacts, self.leases, self.events = {}, {}, 0
        self.edit("one")

    def teardown(self):
        shutil.rmtree(self.folder)

    def refusal(self, artifact_id):
        if (known := self.artifacts.get(artifact_id)) is None:
            return internalize.UnknownArtifactError
        if self.now >= known.expires:
            return internalize.ArtifactExpiredError
        if known.text != self.text:
            return internalize.SourceChangedError
        return internalize.AdapterDamagedError if known.is_damaged else None

    def expect(self, refusal, operation, artifact_id, **options):
        if refusal:
            with pytest.raises(refusal):
                operation(self.kernel, artifact_id, **options)
            return None
        return operation(self.kernel, artifact_id, **options)

    @rule(target=ids, ttl=st.sampled_from([0, 10]))
    def create(self, ttl):
        made = internalize.create(self.kernel, self.source, model="m", profile="upper", ttl=ttl)
        assert made.cache_hit == (self.refusal(made.artifact_id) is None)
        if not made.cache_hit:
            self.artifacts[made.artifact_id] = Known(self.text, self.now + (ttl or NEVER))
        return made.artifact_id

    @rule(text=st.sampled_from(["one", "two"]))
    def edit(self, text):
        self.text = text
        self.source.write_text(text)

    @rule(artifact_id=ids)
    def damage(self, artifact_id):
        for adapter in self.folder.rglob(f"{artifact_id}/adapter.bin"):
            adapter.write_text("damaged")
            self.artifacts[artifact_id].is_damaged = True

    @rule(seconds=st.sampled_from([1, 5]))
    def wait(self, seconds):
        self.now += seconds
        self.clock.advance(seconds)

    @rule(artifact_id=ids, session=SESSIONS, seconds=st.sampled_from([5, 60]))
    def attach(self, artifact_id, session, seconds):
        options = {"session": session, "lease_seconds": seconds}
        if self.expect(self.refusal(artifact_id), internalize.attach, artifact_id, **options):
            end = min(self.now + seconds, self.artifacts[artifact_id].expires)
            self.leases[artifact_id, session] = end
            self.events += 1

    @rule(artifact_id=ids, session=SESSIONS)
    def detach(self, artifact_id, session):
        refusal = (
            None if self.leases.pop((artifact_id, session), None) else internalize.NotAttachedError
        )
        self.events += bool(self.expect(refusal, internalize.detach, artifact_id, session=session))

    @rule(max_size=st.sampled_from([None, 0]))
    def gc(self, max_size):
        internalize.gc(self.kernel, max_size=max_size)
        live = {key: end for key, end in self.leases.items() if self.now < end}
        self.events, self.leases = self.events + len(self.leases) - len(live), live
        self.artifacts = {
            artifact_id: known
            for artifact_id, known in self.artifacts.items()
            if any(artifact_id == leased for leased, _ in live)
            or (max_size is None and self.now < known.expires)
        }

    @invariant()
    def the_store_agrees(self):
        listed = {row.artifact_id for row in internalize.list_artifacts(self.kernel)}
        assert listed == set(self.artifacts)
        assert len(list(internalize.history(self.kernel))) == self.events
        for artifact_id, session in itertools.product(self.artifacts, "ab"):
            is_live = self.now < self.leases.get((artifact_id, session), 0)
            refusal = self.refusal(artifact_id) if is_live else internalize.NotAttachedError
            if used := self.expect(refusal, internalize.use, artifact_id, session=session):
                assert used.adapter.read_text() == self.text.upper()


TestStore = pytest.mark.slow(Store.TestCase)
TestStore.settings = settings(max_examples=40, stateful_step_count=40)
