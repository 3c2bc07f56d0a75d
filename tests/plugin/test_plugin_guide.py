"""The guide's last task, which needs the plugin installed."""

from support import manual
from support.judge import mostly_bsb


@mostly_bsb
def test_the_guide_compiles_a_model_with_the_plugin(plugged, tmp_path):
    task = manual.page("docs/guide.md").split("## Speed up BSB")[1]
    (tmp_path / "model.json").write_text(dict(manual.blocks(task))["json"])
    manual.follow(task, tmp_path, plugged)
    assert (tmp_path / "model.hdf5").exists()
