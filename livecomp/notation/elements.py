"""A shorthand for building XML trees."""

from xml.etree.ElementTree import Element, SubElement


def add_element(parent: Element, tag: str, content: object = None, **attributes: str) -> Element:
    """Append a child whose text is `content`. An underscore in an attribute name is a hyphen."""
    names = (name.replace("_", "-") for name in attributes)
    element = SubElement(parent, tag, dict(zip(names, attributes.values(), strict=True)))
    if content is not None:
        element.text = str(content)
    return element
