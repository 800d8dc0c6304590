"""The parts of `tokenizers` that are left out. They can be imported, and raise when used."""

from ..errors import OmittedFeatureError

BUILT_IN = (
    "Build the step from the components that come with Tokenloom, or apply it before encoding"
)


def omitted(feature: str, advice: str = BUILT_IN) -> OmittedFeatureError:
    return OmittedFeatureError(f"Tokenloom leaves out {feature}. {advice}.")


class NormalizedString:
    """Left out: use `Normalizer.normalize_str`."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise omitted("NormalizedString", "Use `normalize_str`, or an Encoding's offsets")


class PreTokenizedString:
    """Left out: use `PreTokenizer.pre_tokenize_str`."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise omitted("PreTokenizedString", "Use `pre_tokenize_str`")
