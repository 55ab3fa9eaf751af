import inward_vitals
from inward.conditions import as_record, sense
from inward.runs import Run, get_run


def test_without_the_hardware_only_the_disk_is_read(make_kernel, monkeypatch, tmp_path):
    monkeypatch.setattr(inward_vitals, "SYSFS", tmp_path)
    assert list(as_record(sense(make_kernel(inward_vitals)))) == ["disk_free_bytes"]


def test_a_run_keeps_the_highest_temperature(make_kernel, monkeypatch, tmp_path):
    monkeypatch.setattr(inward_vitals, "SYSFS", tmp_path)
    (zone := tmp_path / "thermal" / "thermal_zone0").mkdir(parents=True)
    (zone / "temp").write_text("81500\n")
    with Run(kernel := make_kernel(inward_vitals)) as run:
        (zone / "temp").write_text("40000\n")
    record = get_run(kernel, run.id)
    assert record.conditions["temperature_celsius"] == {"thermal_zone0": 81.5}
    assert "temperature_celsius of thermal_zone0 is 81.5, above 80" in record.warnings
