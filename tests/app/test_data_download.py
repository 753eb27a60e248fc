"""What the Your data page puts into its zip."""

from unittest.mock import MagicMock

from workspace import drop, settle

from whichk.app.pages.data import Data
from whichk.app.pages.data_work import State
from whichk.core import load, simulate
from whichk.core.io import write_plink


def test_a_zip_that_is_asked_for_while_new_labels_are_applied_has_them(tmp_path):
    data, labels = simulate(n_samples=18, n_snps=200), tmp_path / "pops.txt"
    labels.write_text("".join(f"{who}\tsite {row // 6}\n" for row, who in enumerate(data.samples)))
    page = Data(MagicMock(lost_data=False))
    page.downloads.runner, workspace = MagicMock(), page.workspace
    workspace.set("cv", 0)
    settle(drop(workspace, *write_plink(data, tmp_path / "mine")[:3]))
    settle(drop(workspace, labels), but=State.LABELLING)
    page.act("zip")
    assert "Zipping…" in page.buttons.content

    settle(workspace)
    page.refresh()
    page.refresh()
    [request] = page.downloads.runner.request.call_args_list
    (tmp_path / "saved.zip").write_bytes(request.args[0].compute())
    assert set(load(tmp_path / "saved.zip").cohort.labels) == {"site 0", "site 1", "site 2"}
