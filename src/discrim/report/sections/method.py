"""The section on the method: a paragraph for a paper, and the command that repeats the run."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from discrim.analysis.results import Analysis, Outcome
from discrim.base.messages import Message, catalog, flag_of, printable, shell_word
from discrim.core.labels import split_list
from discrim.core.options import options_of, unmet_need
from discrim.report.document import Block, Paragraph, TableBlock
from discrim.report.sections.overview import validation_name
from discrim.report.writer import Writer, count_text, number_text
from discrim.version import __version__


def method(writer: Writer[Outcome]) -> Iterator[Block]:
    """Yield the paragraph, the table of settings, and the command."""
    outcome = writer.outcome
    sentences = [*_about_rows(writer), *_about_rule(writer), *_about_validation(writer)]
    yield Paragraph(writer.sentences(*sentences))
    yield _settings_table(writer)
    if outcome.kind != "predict":
        yield Paragraph(writer.say("repeat_with"), "advice")
        yield Paragraph(printable(command(outcome)), "code")


def _settings_table(writer: Writer[Outcome]) -> TableBlock:
    """Return the table of the version, the settings with which the file was read, and the seed."""
    outcome = writer.outcome
    settings = {name: value for name, value in vars(outcome.origin.layout).items() if value}
    settings["seed"] = outcome.request.seed
    records = [{"setting": writer.say("version"), "value": __version__}]
    for name, value in settings.items():
        # A delimiter may be a tab or a space, which only quotes make visible.
        text = repr(value) if name == "delimiter" else _value_text(writer, name, value)
        records.append({"setting": writer.translator(f"option.{name}"), "value": text})
    return writer.records("settings", records, {"setting": "text", "value": "text"}, appendix=True)


def setting(writer: Writer[Outcome], name: str, value: object) -> str:
    """Return an option and its value in words, such as "Polynomial degree = 2"."""
    label = writer.translator(f"option.{name}")
    return writer.say("setting_is", label=label, value=_value_text(writer, name, value))


def _value_text(writer: Writer[Outcome], name: str, value: object) -> str:
    """Return the value of the option `name` in the reader's language."""
    if f"{name}:{value}" in catalog("choice"):
        return writer.translator(f"choice.{name}:{value}")
    if value is True:
        return writer.say("value_yes")
    if value == "auto":
        return writer.say("value_auto")
    if isinstance(value, list | tuple):
        return writer.translator.join(value)
    return f"{value:g}" if isinstance(value, float) else str(value)


def _about_rows(writer: Writer[Outcome]) -> Iterator[str]:
    """Yield the sentences on what was done to how many rows, and what became of the others."""
    outcome = writer.outcome
    origin = outcome.origin
    counts = +origin.counts  # Unary plus drops the statuses that no row has.
    n_rows = outcome.summary.rows if outcome.kind == "predict" else counts["used"]
    encoding = outcome.model.encoding if outcome.predictions else None
    yield writer.say(
        f"paper_{outcome.kind}",
        method=outcome.method,
        version=__version__,
        rows=number_text(n_rows, "count"),
        classes=outcome.summary.classes,
        variables=len(encoding.columns if encoding else origin.predictors),
    )
    if outcome.kind not in ("predict", "parameters"):
        fates = [writer.say(f"paper_rows_{status}", count=n) for status, n in counts.items()]
        key = "paper_rows" if len(fates) > 1 else "paper_rows_whole"
        yield writer.say(key, total=counts.total(), fates=fates)
    if outcome.request.versus_rest is not None:
        yield writer.say("paper_versus_rest", label=writer.class_names[0])
    if origin.weights:
        yield writer.say("paper_weights", column=origin.weights)


def _about_rule(writer: Writer[Outcome]) -> Iterator[str]:
    """Yield the sentences on the steps in their order, and then on the rule."""
    outcome = writer.outcome
    if not outcome.predictions:
        return
    model = outcome.model
    if model.encoding and model.encoding.levels:
        yield writer.say("paper_dummies", columns=list(model.encoding.levels))

    about_steps = [step.sentence() for step in model.recipe.steps]
    for message in about_steps:
        yield writer.message(message)
    if any(step.reduces for step in model.recipe.steps) and outcome.variables:
        variables = list(outcome.variables)
        yield writer.say("paper_kept", count=len(variables), variables=variables)

    about_model = model.sentences()
    for message in about_model:
        if message not in about_steps:
            yield writer.message(message)
    if settings := _unstated_settings(writer, about_model):
        yield writer.say("paper_settings", settings=writer.clauses(settings))
    yield from _about_priors_and_costs(writer)
    if model.min_posterior:
        yield writer.say("paper_undecided", least=model.min_posterior)


def _unstated_settings(writer: Writer[Outcome], sentences: Sequence[Message]) -> list[str]:
    """Return the method's own options that are in force, but that no sentence gives.

    A sentence gives an option if it has a field of that name, or is itself "paper_<option>".
    """
    stated = {"priors", "costs", "seed"}  # These have sentences of their own in this module.
    for sentence in sentences:
        stated.add(sentence.code.removeprefix("report.paper_"))
        stated.update(sentence.fields)

    fitted_method = writer.outcome.model.recipe.method
    options = options_of(type(fitted_method))
    values = vars(fitted_method)
    settings = []
    for name, option in options.items():
        if name in stated or not values[name]:
            continue
        value = values[name]
        is_choice_or_number = value in option.kind.choices or isinstance(value, int | float)
        if is_choice_or_number and not unmet_need(name, options, values):
            settings.append(setting(writer, name, value))
    return settings


def _about_priors_and_costs(writer: Writer[Outcome]) -> Iterator[str]:
    """Yield the sentences that give unequal priors, and each cost that is not the default."""
    fitted_method = writer.outcome.model.recipe.method
    names = writer.class_names
    priors = fitted_method.priors
    if priors is not None and np.ptp(priors):
        values = [
            writer.say("prior_of", label=name, prior=prior)
            for name, prior in zip(names, priors.tolist(), strict=True)
        ]
        yield writer.say("paper_prior_values", values=values)

    costs = fitted_method.costs
    if costs is None:
        return
    default_costs = 1 - np.eye(len(costs))
    values = [
        writer.say("cost_of", true=names[true], predicted=names[given], cost=costs[true, given])
        for true, given in np.argwhere(costs != default_costs).tolist()
    ]
    if values:
        yield writer.say("paper_cost_values", values=values)


def _about_validation(writer: Writer[Outcome]) -> Iterator[str]:
    """Yield the sentences on how the performance and its intervals were estimated."""
    outcome = writer.outcome
    summary = outcome.summary
    if summary.accuracy is None:
        if outcome.kind == "analyze":
            yield writer.say("paper_not_validated")
        return
    key = "paper_this_file" if summary.validation == "new" else "paper_validation"
    yield writer.say(key, validation=validation_name(writer))
    if isinstance(outcome, Analysis) and "training" in outcome.metrics:
        yield writer.say(
            "paper_training_part" if outcome.holdout else "paper_all_rows",
            trained=count_text(outcome.metrics["training"].n),
            tested=count_text(outcome.metrics["held_out"].n),
        )
    if summary.validation in ("kfold", "holdout"):
        yield writer.say("paper_seed", seed=outcome.request.seed)
    if summary.permutation_p_value is not None:
        yield writer.say("paper_permutations", count=outcome.request.permutations)
    yield writer.say("paper_group_intervals" if summary.grouped else "paper_intervals")


def command(outcome: Outcome) -> str:
    """Return the command line that repeats the run."""
    return _command_line(outcome.invocation, outcome.options)


def analyze_command(outcome: Outcome, options: Mapping[str, object]) -> str:
    """Return the `analyze` command for the same file, with these options overriding the run's."""
    _, *files = outcome.invocation
    return printable(_command_line(["analyze", *files], {**outcome.options, **options}))


def _command_line(invocation: Sequence[str], options: Mapping[str, object]) -> str:
    """Return "discrim", the subcommand and its file, and the options, quoted for a shell."""
    words = ["discrim", *invocation]
    for name, value in options.items():
        for argument in _arguments(value):
            words.append(flag_of(name))
            if argument is not True:
                words.append(str(argument))
    return " ".join(map(shell_word, words))


def _arguments(value: object) -> Sequence[object]:
    """Return an option's value as one argument for each time that its flag is typed.

    A tuple of names is joined by commas, unless a name would then be split where it should not.
    """
    if isinstance(value, tuple) and all(split_list(name) == [name] for name in value):
        return [",".join(value)]
    return value if isinstance(value, tuple | list) else [value]
