__version__: str

from .errors import InputError as InputError
from .images.read import example as example
from .filters.bank import Bank as Bank
from .filters.learn import learn_filters as learn_filters
from .images.image import Image as Image
from .images.masks import read_mask as read_mask
from .images.read import read_image as read_image
from .images.write import write_image as write_image
from .report.filters import plot_filters as plot_filters
