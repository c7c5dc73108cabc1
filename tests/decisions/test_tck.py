"""The sample of the DMN Technology Compatibility Kit, through `amends test`."""

from click.testing import CliRunner

from amends.cli.main import main


def test_every_case_passes(shared):
    result = CliRunner().invoke(main, ["test", str(shared / "dmn-tck")])
    assert result.output == "2576 passed, 0 failed\n"
