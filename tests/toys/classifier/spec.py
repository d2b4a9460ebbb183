from pydantic import Field

from gauss_cli.core.settings.options import Options
from gauss_cli.methods.spec import ClassifierSpec, Statistic, Summary


class VoteOptions(Options):
    neighbours: int = Field(1, ge=1, description="The rows that vote.")


SUMMARY = Summary("votes", "The votes", (Statistic("voters", "Voters", 0),))
SPECS = [
    ClassifierSpec(
        "vote", f"{__package__}.rule:vote", options={"vote": VoteOptions}, summary=SUMMARY
    )
]
