"""Other people's files: a sample of the DMN Technology Compatibility Kit, and public decisions."""

from click.testing import CliRunner

from amends.cli.main import main
from amends.engine.deployment.checking import check_decisions
from amends.engine.deployment.files import File


def test_every_case_passes(shared):
    result = CliRunner().invoke(main, ["test", str(shared / "dmn-tck")])
    assert result.output == "2576 passed, 0 failed\n"


def test_public_decisions_for_camunda_deploy(shared):
    # One is written for a plug-in that adds an operator to FEEL.
    paths = [p for p in shared.glob("models/camunda-*/**/*.dmn") if b'~ "' not in p.read_bytes()]
    findings = [
        finding
        for path in paths
        for finding in check_decisions([File(path.name, path.read_bytes())]).findings
    ]
    assert paths
    assert [str(each) for each in findings if each.severity == "error"] == []
