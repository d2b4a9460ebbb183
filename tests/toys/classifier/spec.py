from pydantic import Field

from gauss_cli.core.settings.options import Options
from gauss_cli.methods.spec import ClassifierSpec, Statistic, Summary


class VoteOptions(Options):
    neighbours: int = Field(1, ge=1, description="The rows that vote.")


def _load_vote():
    from tests.toys.classifier.rule import vote

    return vote


SUMMARY = Summary("votes", "The votes", (Statistic("voters", "Voters", 0),))
SPECS = [ClassifierSpec("vote", _load_vote, options={"vote": VoteOptions}, summary=SUMMARY)]
