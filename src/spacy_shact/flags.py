"""Options that are written once, as a dataclass, and serve as flags and as keywords."""

from collections.abc import Callable
from dataclasses import Field, field, fields, is_dataclass
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

from typer import Option

T = TypeVar("T")
F = TypeVar("F", bound=Callable)


def flag(default: T, help: str, *names: str, panel: str | None = None) -> T:
    """A field that `with_flags` makes a flag. names: if not just the field's own."""
    return field(default=default, metadata={"help": help, "names": names, "panel": panel})


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the flags of each parameter that is a dataclass, in that one's place.

    A name that comes twice is one flag, as it is first declared, and all who have it get its
    value. A flag that is None leaves each of them its own default.
    """
    declared = signature(command).parameters
    kinds: dict[str, Any] = {name: parameter.annotation for name, parameter in declared.items()}
    classes = {name: kinds[name] for name in kinds if is_dataclass(kinds[name])}
    parameters: dict[str, Parameter] = {}
    for name, parameter in declared.items():
        for new in map(_parameter, _flags(classes[name])) if name in classes else [parameter]:
            parameters.setdefault(new.name, new.replace(kind=Parameter.KEYWORD_ONLY))

    def run(**values: Any) -> None:
        made = {name: _made(options, values) for name, options in classes.items()}
        command(**{name: values.get(name) for name in declared} | made)

    # Not functools.wraps, through which tools would find the parameters as they were.
    run.__name__, run.__doc__ = command.__name__, command.__doc__
    run.__annotations__ = {name: parameter.annotation for name, parameter in parameters.items()}
    run.__signature__ = Signature(list(parameters.values()))  # type: ignore[attr-defined]
    return run


def keywords_of(*classes: type) -> Callable[[F], F]:
    """Show editors and help() the classes' flags in place of a function's `**keywords`."""

    def decorate(function: Any) -> Any:
        own = signature(function)
        parameters = {n: p for n, p in own.parameters.items() if p.kind != Parameter.VAR_KEYWORD}
        for options in classes:
            for option in _flags(options):
                parameters.setdefault(option.name, signature(options).parameters[option.name])
        function.__signature__ = own.replace(parameters=list(parameters.values()))
        return function

    return decorate


def sorted_into(keywords: dict[str, Any], *classes: type) -> list[Any]:
    """RETURNS an object of each class, made of all the keywords that are its flags."""
    if unknown := keywords.keys() - {option.name for cls in classes for option in _flags(cls)}:
        raise TypeError(f"got an unexpected keyword argument {min(unknown)!r}")
    return [_made(options, keywords) for options in classes]


def _made(options: type, values: dict[str, Any]) -> Any:
    """A value that is None leaves the field its default."""
    names = (option.name for option in _flags(options))
    return options(**{name: values[name] for name in names if values.get(name) is not None})


def _flags(options: Any) -> list[Field]:
    return [option for option in fields(options) if "help" in option.metadata]


def _parameter(option: Field) -> Parameter:
    # What a command line cannot hold, such as a list of names, is given as text.
    kind = next(filter(_fits_a_flag, [option.type, *get_args(option.type)]), str)
    names = option.metadata["names"] or [f"--{option.name.replace('_', '-')}"]
    shown = Option(*names, help=option.metadata["help"], rich_help_panel=option.metadata["panel"])
    default = None if option.default == () else option.default
    hint = Annotated[kind | None, shown]  # type: ignore[valid-type]
    return Parameter(option.name, Parameter.KEYWORD_ONLY, default=default, annotation=hint)


def _fits_a_flag(kind: Any) -> bool:
    return kind in (str, bool, int, float, Path) or get_origin(kind) is Literal
