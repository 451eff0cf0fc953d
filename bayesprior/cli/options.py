"""The options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import bayesprior as bp
from bayesprior.cli.settings import (
    by_column,
    override,
    parse_assignments,
    parse_covariates,
    parse_distribution,
)
from bayesprior.model.files import read_settings

Tables = Annotated[
    list[Path], Argument(metavar="TRIALS...", help="A table of trials; or files, or a folder.")
]
Folder = Annotated[Path, Option(help="The folder to write to.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace output that already exists.")]
AsJson = Annotated[bool, Option("--json", help="Print the result as JSON, for a script.")]
Seed = Annotated[int | None, Option(min=0, help="Makes the result repeatable.")]
Reference = Annotated[
    str | None, Option(help="Compare the prior with a column's values, or with uniform:0.1,0.8.")
]
Truths = Annotated[
    list[str] | None, Option(metavar="NAME=VALUE", help="Any other true value: lapse_rate=0.02.")
]
Sigma = Annotated[float | None, Option(help="The true SD of the response noise.")]


Sheet = Annotated[str | None, Option(help="The sheet that holds the trials, if several might.")]


def _column(role: str) -> Any:
    return Option(metavar="COLUMN", help=role)


def _one_or_more(text: str) -> str | list[str]:
    return [each.strip() for each in text.split(",")] if "," in text else text


@dataclass(frozen=True)
class ModelOptions:
    model: Annotated[str, Argument(help="A ready-made model (see 'models') or a TOML file.")]
    response: Annotated[str | None, _column("What the subject answered.")] = None
    subject: Annotated[str | None, _column("Who answered. Subjects are partially pooled.")] = None
    condition: Annotated[str | None, _column("One prior for each of its levels.")] = None
    sequence: Annotated[str | None, _column("Trials that share one hidden θ.")] = None
    drift: Annotated[str | None, _column("A trial or block number to drift over.")] = None
    covariates: Annotated[
        list[str] | None,
        Option(
            metavar="FORMULA", help="'group * block + age', or for one parameter 'sigma ~ age'."
        ),
    ] = None
    loss: Annotated[str | None, Option(help="squared, absolute, zero_one, power or lopsided.")] = (
        None
    )
    noise: Annotated[str | None, Option(help="gaussian, laplace or logistic.")] = None
    bounds: Annotated[
        tuple[float, float] | None, Option(metavar="LOW HIGH", help="The response scale's ends.")
    ] = None
    resolution: Annotated[float | None, Option(help="The step of the response scale.")] = None
    nuisance: Annotated[
        str | None, Option(help="auto, none, or a list of terms: bias,heaping.")
    ] = None
    changes: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="Change any setting: task.k=heads."),
    ] = None

    def settings(self) -> dict[str, Any]:
        roles = ("response", "subject", "condition", "sequence", "drift")
        return {name: getattr(self, name) for name in roles} | {
            "nuisance": self.nuisance and _one_or_more(self.nuisance),
            "covariates": self.covariates and parse_covariates(self.covariates),
            "observer.loss": self.loss,
            "noise.family": self.noise,
            "noise.bounds": self.bounds,
            "noise.resolution": self.resolution,
        }

    @property
    def files(self) -> list[Path]:
        return [each for each in [Path(self.model)] if each.is_file()]

    def chosen(self, prior: str | None = None, **defaults: Any) -> "bp.Model":
        named = self.settings() | {
            "observer.prior": parse_distribution(prior) if prior and ":" in prior else prior
        }
        settings = defaults | read_settings(self.model)
        return bp.Model(**override(settings, named | parse_assignments(self.changes)))


@dataclass(frozen=True)
class DataOptions(ModelOptions):
    keep: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=VALUE", help="Use only these rows. May be repeated."),
    ] = None
    drop: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=VALUE", help="Leave out these rows. May be repeated."),
    ] = None
    missing: Annotated[
        list[str] | None,
        Option(metavar="VALUE", help="A code for no value: --missing=-999. May be repeated."),
    ] = None
    rescale: Annotated[
        tuple[float, float] | None,
        Option(metavar="LOW HIGH", help="The responses that stand for 0 and 1: 0 100."),
    ] = None
    outcome: Annotated[str | None, _column("Count n and k from these, within each sequence.")] = (
        None
    )
    success: Annotated[str | None, Option(help="The outcome that k counts. By default, 1.")] = None

    def settings(self) -> dict[str, Any]:
        rows = {"data.keep": by_column(self.keep), "data.drop": by_column(self.drop)}
        names = "missing", "rescale", "outcome", "success"
        rest = {f"data.{name}": getattr(self, name) for name in names}
        return super().settings() | rows | rest


@dataclass(frozen=True)
class SamplerOptions:
    draws: Annotated[int | None, Option(help="Kept in each chain.")] = None
    chains: Annotated[int | None, Option(help="By default, 4.")] = None
    cores: Annotated[int | None, Option(help="By default, all.")] = None
    retries: Annotated[int | None, Option(help="At most, if NUTS has not converged.")] = None

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}


@dataclass(frozen=True)
class WorkOptions:
    workers: Annotated[int | None, Option(min=1, help="Processes. By default, one a core.")] = None
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on a Dask cluster.")] = (
        None
    )
    keep_fits: Annotated[Path | None, Option(metavar="FOLDER", help="Keep each finished fit.")] = (
        None
    )

    def executor(self) -> "bp.Executor":
        return bp.Executor(self.workers, self.scheduler, self.keep_fits)


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer the fields of each group of options above as parameters of the command."""
    own = inspect.signature(command).parameters.values()
    groups = {
        p.name: p.annotation
        for p in own
        if p.annotation in (ModelOptions, DataOptions, SamplerOptions, WorkOptions)
    }
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @functools.wraps(command)
    def call(**given: Any) -> None:
        made = {
            name: group(**{f: given.pop(f) for f in fields[name]}) for name, group in groups.items()
        }
        command(**made, **given)

    flat = [each for p in own for each in (fields[p.name].values() if p.name in groups else [p])]
    flat = [each.replace(kind=each.KEYWORD_ONLY) for each in flat]
    call.__annotations__ = {each.name: each.annotation for each in flat}
    call.__dict__["__signature__"] = inspect.Signature(flat)
    return call
