"""What a column's name suggests. A name alone is never proof."""

import re
from functools import lru_cache

_ENDS_LIKE_ID = r"(aid|bid|valid|uid|acid|grid|lipid|olid|oid|humid|hybrid|rapid|ovid|\b.id)$"  # but is a word
_AMOUNT = (
    r"amount|\bamt\b|price|cost|income|salary|wage|\bpay|paid|earn|\brent\b|\bfees?\b|spen[dt]|balance|revenue|sales"
    r"|turnover|value|total|\bloan\b|debt|\btax\b|premium|budget|limit|population|betrag|preis|gehalt|einkommen|umsatz"
    r"|montant|\bprix|salaire|revenu|importe|precio|salario|ingreso"
)
_DATE = (
    r"(?<!\bto )\b(date|datetime|timestamp|datum|fecha|dob|dt)\b|(?<!up)(?<!candi)(?<!to)(?<!to )date$|datum$"
    r"|\bbirth ?day|\bborn\b|\bbirth$|(ed|paid|sent) (on|at)$"
)
_EVENT = (
    r"\b(joined|since|created|updated|modified|opened|closed|hired?|registered|sign(ed)? ?up|start|end|expir\w+"
    r"|last (login|seen|visit|contact)|eintritt)\b"
)
_PLACE_OR_CLASS = (
    r"(zip|plz)( ?\d|s)?\b|postleitzahl|邮编|郵便番号"
    r"|\b(zip ?code|post ?code|postal|postnummer|postnr|postinumero|pocztowy"
    r"|psč|zcta\d?|cap|cep|cp|npa|pin|fips|tract|insee|naics|sic|nace|isco|mcc|phone|telephone|tel|mobile|fax|ssn)\b"
)


@lru_cache
def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name.replace("#", " no")).lower().strip()


def named_as_amount(name: str) -> bool:
    return bool(re.search(_AMOUNT, _words(name))) and not (named_as_code(name) or named_as_serial(name))


def named_as_date(name: str) -> bool:
    return bool(re.search(_DATE, _words(name)))


def named_as_event(name: str) -> bool:
    return bool(re.search(_EVENT, _words(name))) and not named_as_amount(name)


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
