"""Putting a fair clustering to use: saving it, placing new people, watching it, repairing one, and its price."""

from rfc.deploy.monitoring import Monitoring, monitor
from rfc.deploy.price import price_of_guarantee
from rfc.deploy.repairing import Repair, repair
from rfc.deploy.saved import SavedModel, load_model, save_model

__all__ = ["Monitoring", "Repair", "SavedModel", "load_model", "monitor", "price_of_guarantee", "repair", "save_model"]
