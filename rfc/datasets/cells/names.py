"""What a column's name suggests. A name alone is never proof."""

import re

_ENDS_LIKE_ID = r"(aid|bid|valid|uid|acid|grid|lipid|olid|oid|humid|hybrid|rapid|ovid|\b.id)$"  # but is a word
_AMOUNT = (
    r"amount|\bamt\b|price|cost|income|salary|wage|\bpay|paid|earn|\brent\b|\bfees?\b|spen[dt]|balance|revenue|sales"
    r"|turnover|value|total|\bloan\b|debt|\btax\b|premium|budget|limit|population|betrag|preis|gehalt|einkommen|umsatz"
    r"|montant|\bprix|salaire|revenu|importe|precio|salario|ingreso"
)
_DATE = (
    r"(?<!\bto )\b(date|datetime|timestamp|datum|fecha|dob|dt)\b|(?<!up)(?<!candi)(?<!to)date$|datum$"
    r"|\bbirth ?day|\bborn\b"
)
_EVENT = r"\b(joined|since|created|updated|modified|opened|closed|hired|registered|sign(ed)? ?up|start|end|expir\w+)\b"
_PLACE_OR_CLASS = (
    r"\b(zip ?\d?|zip ?code|post ?code|postal|plz|postleitzahl|postnummer|postnr|cap|cep|cp|npa|pin|fips|tract|insee"
    r"|naics|sic|nace|isco|mcc|phone|telephone|tel|mobile|fax|ssn)\b"
)


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name.replace("#", " no")).lower().strip()


def named_as_amount(name: str) -> bool:
    return bool(re.search(_AMOUNT, _words(name))) and not named_as_code(name)


def named_as_date(name: str) -> bool:
    words = _words(name)
    return bool(re.search(_DATE, words) or (re.search(_EVENT, words) and not named_as_amount(name)))


def named_as_code(name: str) -> bool:
    words = _words(name)
    glued = words.endswith("id") and not re.search(_ENDS_LIKE_ID, words)
    return glued or bool(re.search(r"(\b(id|uu?id|guid)|code)$|^id ", words))


def named_as_register(name: str) -> bool:
    """As postcodes, telephone numbers and the classes of trades are."""
    return bool(re.search(_PLACE_OR_CLASS, _words(name))) and not named_as_amount(name)


def named_as_serial(name: str) -> bool:
    words = _words(name)
    named = re.search(r"(\b(num|key|ref|serial)|(?<!i)no|nr|nbr|number)$|^(index|row|unnamed \d+)$", words)
    return bool(named) and not re.search(r"\b(total|count|of|avg|mean|max|min)\b", words)
