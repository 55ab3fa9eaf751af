import inward


@inward.hookimpl
def inward_sensors():
    yield inward.Sensor("battery_percent", read=lambda context: 87, unit="%")


@inward.hookimpl
def inward_status_fields():
    yield inward.StatusField("branch", render=lambda situation: "main")


@inward.hookimpl
def inward_capability_probes():
    yield inward.Probe(
        "camera", run=lambda context: [inward.Capability("x.camera", attrs={"count": 1})]
    )


@inward.hookimpl
def inward_internalizer_profiles():
    yield inward.Profile(
        "shout",
        version="1.0.0",
        adapter_format="text",
        determinism="deterministic",
        build="my_pack.shout:build",
    )
