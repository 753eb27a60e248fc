"""Translate STRUCTURE's mainparams and extraparams into whichk's settings, and refuse the models that whichk lacks."""

import re
from collections.abc import Mapping
from typing import Any

from whichk.core.errors import InputError
from whichk.core.options import SPECS, specs
from whichk.core.options.sampler import KEYWORDS, Model, left_to_the_program
from whichk.core.wording import listed

UNSUPPORTED = {  # for each parameter: the only value that whichk supports, and what another value asks for
    "NOADMIX": (0, "the model without admixture"),
    "LINKAGE": (0, "the linkage model"),
    "LOCPRIOR": (0, "sampling locations as a prior"),
    "USEPOPINFO": (0, "known populations as a prior"),
    "PFROMPOPFLAGONLY": (0, "frequencies from flagged individuals alone"),
    "STARTATPOPINFO": (0, "a start from the given populations"),
    "RECESSIVEALLELES": (0, "dominant markers"),
    "INFERLAMBDA": (0, "an inferred λ"),
    "UNIFPRIORALPHA": (1, "a gamma prior on α"),
}
# These parameters describe the files, choose what is printed, or matter only together with one of UNSUPPORTED.
WITHOUT_EFFECT = """
    INFILE DATAFILE OUTFILE NUMINDS NUMLOCI PLOIDY MISSING ONEROWPERIND LABEL POPDATA POPFLAG LOCDATA PHENOTYPE
    EXTRACOLS MARKERNAMES MAPDISTANCES PHASED PHASEINFO MARKOVPHASE NOTAMBIGUOUS
    PRINTNET PRINTKLD PRINTLAMBDA PRINTQSUM SITEBYSITE PRINTQHAT UPDATEFREQ PRINTLIKES INTERMEDSAVE ECHODATA ANCESTDIST
    NUMBOXES COMPUTEPROB REPORTHITRATE RANDOMIZE
    ADMBURNIN LOG10RMIN LOG10RMAX LOG10RPROPSD LOG10RSTART GENSBACK MIGRPRIOR LOCISPOP LOCPRIORINIT LOCPRIORSTEP
    MAXLOCPRIOR POPSPECIFICLAMBDA ALPHAPRIORA ALPHAPRIORB
    NUMSIMSTATS PHENOTYPECOL POOLFREQ LOCUSXONLY EMERROR MISSINGPHENO
"""


def model_settings(params: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords of `fit_structure` for STRUCTURE's parameters, whose values may be numbers or their text.

    A parameter that asks for an unsupported model is refused by name, and so is one that STRUCTURE 2.3 does not have.
    """
    params = {name.upper(): value for name, value in params.items()}
    params |= left_to_the_program(params)
    refused = [
        f"{name} = {params[name]} ({what})"
        for name, (supported, what) in UNSUPPORTED.items()
        if bool(_number(name, params.get(name, supported))) != supported
    ]
    if refused:
        raise InputError(
            f"STRUCTURE's parameters ask for {listed(refused, len(refused))}, which whichk does not have. To fit "
            "without, change that in mainparams or extraparams. Or run STRUCTURE, whose results whichk compare reads."
        )
    if unknown := sorted(params.keys() - {*KEYWORDS, *UNSUPPORTED, *WITHOUT_EFFECT.split()}):
        raise InputError(f"whichk does not know {listed(unknown, 5)}, so it cannot tell which model is meant.")
    if not re.match(r"[1-9]", str(params.get("MAXPOPS"))):  # a placeholder, where a script gives each K
        params.pop("MAXPOPS", None)
    known = SPECS | specs(Model)
    return {
        keyword: known[keyword].checked(name, _number(name, params[name]))
        for name, keyword in KEYWORDS.items()
        if name in params
    }


def _number(name: str, value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a number, not {value!r}.") from None
    return int(number) if number.is_integer() else number
