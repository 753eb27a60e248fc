"""Explore's markup. `{name}` stands for a setting's control, and each slot for a plot or another part of the page."""

from whichk.app.reports.markup import plot_card, slot
from whichk.core.simulation.settings import UNLINKED


def _card(name: str, kind: str = "") -> str:
    return plot_card(name, f"{kind} tight", save=True)


SIDEBAR = f"""
{{scenario}}{slot("tree")}{slot("estimate", "part-estimate")}
<div class="for-trees">{{f_root}}{{f_sub}}
<p class="for-sisterless small part-f_root part-f_sub">Here both add to the drift shown above</p></div>
<div class="for-landscape">{{barrier}}{{neighbours}}{{sites}}</div>{{n}}
<div class="for-snps part-l">{{l}}</div><div class="for-microsatellites part-l">{{loci}}</div>
{{kmax}}{slot("buttons", "part-buttons")}
<details class="part-flaws" data-unfolds><summary>Flaws, markers and model</summary>
<div class="for-trees">
<div class="for-snps">{{linkage}}</div><p class="for-microsatellites small part-linkage">{UNLINKED}</p>
{{relatives}}{{missing}}<div class="for-reads">{{depth}}{{reads}}</div>
<p class="for-readless small part-depth">Low depth is simulated only for diploids' SNPs.</p>{{markers}}</div>
<p class="for-landscape small">A landscape is simulated with SNPs, and without flaws.</p>{{model}}</details>
<details class="part-more"><summary>More</summary>
{{seed}}{{ploidy}}{{restarts}}<div class="for-trees">{{sizes}}{{mix}}{{start}}{{penalty}}</div></details>
"""
MAIN = f"""<div class="explore">
<div class="top">{slot("verdict")}{slot("status")}</div>
{slot("criteria", "part-criteria")}
<div class="row curves part-curves">{_card("gain", "part-gain")}{_card("curve", "part-curve")}
{_card("map", "map part-map")}{_card("trace", "trace")}</div>
<div class="row bars part-bars">{_card("bars")}</div>
<div class="row factors part-factors">{_card("loadings", "double")}{_card("covariance")}</div>
{slot("evidence", "fades part-evidence")}
</div>"""
