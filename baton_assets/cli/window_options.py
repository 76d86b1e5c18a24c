"""The options that choose windows, which the commands on runs and scores share."""

from typing import Annotated, Literal

import typer

TASK_HELP = "handover, takeover, anticipation or action."

Task = Annotated[str | None, typer.Option(metavar="NAME", help=f"{TASK_HELP} Default: that of the runs.")]
Sampling = Annotated[Literal["sampled", "continuous"], typer.Option(help="Which windows are scored.")]
Horizon = Annotated[float | None, typer.Option(metavar="SECONDS", help="How far ahead an event counts. Default: 3.")]
Scheme = Annotated[
    str | None, typer.Option(metavar="NAME", help="cross_driver (the default), cross_vehicle, random or within_driver.")
]
Buffer = Annotated[
    float | None, typer.Option(metavar="SECONDS", help="An anticipation buffer other than the recipe's.")
]
Multilabel = Annotated[bool, typer.Option("--multilabel", help="The multi-label form of the action task.")]
Folds = Annotated[int | None, typer.Option(metavar="K", help="Cross-validation: every group is scored out of fold.")]
Subset = Annotated[bool, typer.Option("--subset", help="Score only the windows that a file has; the result says so.")]
ModelName = Annotated[str, typer.Option("--model", metavar="NAME", help="A trained model's name, or a run's key.")]
Seed = Annotated[int | None, typer.Option(metavar="N", help="Which of the run's fits. Default: its first.")]
Budget = Annotated[
    float | None,
    typer.Option(metavar="N", help="Set the threshold for this many false alarms an hour. Default: for the best F1."),
]
