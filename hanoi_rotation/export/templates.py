"""The Jinja environment, and the values that both HTML templates use."""

from functools import lru_cache, partial

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.export.label_wrapping import split_inline_blocks, split_label_words
from hanoi_rotation.text.language import Language
from hanoi_rotation.text.terminal_layout import has_color_name

LEVEL_HUES = (205, 140, 48, 15, 280, 175, 330, 85, 230, 30, 160, 305, 65, 255, 0, 115)
JINJA_ENVIRONMENT = Environment(
    loader=PackageLoader("hanoi_rotation", "export"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    optimized=False,  # constant folding takes longer than it saves in one rendering
)


def build_template_context(timeline: Timeline, language: Language) -> dict[str, object]:
    """Return the variables that both templates use, for `timeline` and `language`.

    Colors are disabled if a label of `timeline` contains a color name.
    """
    labels = [*timeline.raw_settings.list_level_labels(), *timeline.compute_current_inventory().levels]
    return {
        "hues": None if any(map(has_color_name, labels)) else LEVEL_HUES,
        "language": language,
        "translate": language.translate,
        "translate_plural": language.translate_plural,
        "render_label": render_label,
        "render_text": partial(render_text, labels=tuple(labels)),
    }


@lru_cache(maxsize=4096)
def render_label(label: str) -> Markup:
    """Return `label` as escaped HTML, with `<wbr>` between its words. Browsers do not wrap at every separator."""
    return Markup("<wbr>").join(split_label_words(label))


def render_text(text: str, labels: tuple[str, ...]) -> Markup:
    """Return `text` as escaped HTML, in which each date and each wrappable one of `labels` is a `<bdi>` element."""
    html_fragments = []
    for plain_text, block, punctuation in split_inline_blocks(text, labels):
        html_fragments.append(plain_text)
        if block:
            element = Markup("<bdi>{}</bdi>").format(render_label(block) if block in labels else block)
            # The outer element keeps the punctuation on the block's line, and outside its text direction.
            html_fragments.append(Markup("<bdi>{}{}</bdi>").format(element, punctuation) if punctuation else element)
    return Markup("").join(html_fragments)
