"""A synthetic shop, for trying things out without any data."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from lightcf.data.ids import as_arrow, text_array
from lightcf.data.interactions import Interactions
from lightcf.data.reading import read

CUSTOMERS = 2000
NEW_YEAR = 1_735_689_600  # of 2025
# Each hobby has three styles and twelve goods; a product is a style and a good.
HOBBIES = {
    "Trail, Road, Track": "running shoes, running socks, running shorts, running vest, running jacket, running cap, "
    "running tights, running watch, running belt, running gloves, running insoles, running bottle",
    "Ultralight, Family, Winter": "tent, sleeping bag, sleeping mat, camp stove, camp chair, lantern, rucksack, "
    "tarp, cook set, hammock, water filter, camp pillow",
    "Gravel, Commuter, Mountain": "bike helmet, bike tyres, bike saddle, bike lights, bike pump, bike lock, "
    "bike pedals, bike bag, bike jersey, bike grips, bike mudguards, bike tool",
    "Espresso, Pour-over, Cold brew": "beans, grinder, scale, cups, jug, filters, starter kit, decaf blend, "
    "travel mug, cleaning brush, recipe book, tasting set",
    "Sourdough, Pastry, Pizza": "flour, baking tin, scraper, rolling pin, baking stone, cookbook, mixing bowl, "
    "thermometer, apron, knife, proofing box, cooling rack",
    "Balcony, Greenhouse, Allotment": "planter, seed mix, compost, watering can, trowel, trellis, plant food, "
    "pruners, drip kit, plant labels, herb set, potting bench",
    "Watercolour, Acrylic, Oil": "paint set, brushes, palette, painting pad, easel, varnish, painting course, "
    "primer, painting boards, white paint, brush cleaner, colour chart",
    "Acoustic, Electric, Bass": "guitar, guitar strings, guitar strap, guitar case, guitar picks, guitar tuner, "
    "guitar stand, guitar amp, guitar cable, guitar songbook, guitar pickup, guitar polish",
    "Puppy, Senior dog, Large dog": "food, bed, harness, lead, chew toy, treats, bowl, shampoo, coat, brush, "
    "crate, blanket",
    "Portrait, Wildlife, Street": "camera, lens, tripod, camera bag, flash, lens filter, photo book, camera strap, "
    "lens hood, photo presets, photo workshop, photo frame",
}
CATEGORIES = "Running, Camping, Cycling, Coffee, Baking, Gardening, Painting, Guitars, Dogs, Photography"
NEW_GOODS = (
    "running headlamp, camp table, bike bell, coffee kettle, baking mat, plant pots, painting knife, guitar capo, "
    "dog collar, camera rain cover"
)


def sample_shop(seed: int = 0, *, dated: bool = False, orders: bool = False, catalogue: bool = False) -> Interactions:
    """Return a made-up log: customers with two hobbies, a favourite style in each, and a few stray purchases.

    If `dated`, the purchases have times in one year, mostly within their product's own season. With `orders` they are
    dated too, and those that a customer made in one calendar month share an order id. With `catalogue`,
    the products have a title, a category, a style, a price and `in_stock`, and there is a new one in each category.
    """
    rng = np.random.default_rng(seed)
    products, hobby, style = zip(
        *(
            (f"{style} {good}", hobby, style_number)
            for hobby, (styles, goods) in enumerate(HOBBIES.items())
            for style_number, style in enumerate(styles.split(", "))
            for good in goods.split(", ")
        ),
        strict=True,
    )
    appeal = np.ones((CUSTOMERS, len(products)))
    for pull in (300, 80):
        in_hobby = rng.integers(len(HOBBIES), size=(CUSTOMERS, 1)) == hobby
        in_style = rng.integers(3, size=(CUSTOMERS, 1)) == style
        appeal += pull * in_hobby * np.where(in_style, 1, 0.08)
    appeal *= rng.lognormal(sigma=0.9, size=len(products))
    # Sorting exponential waiting times draws without replacement, in proportion to the appeal.
    choices = (rng.exponential(size=appeal.shape) / appeal).argsort(axis=1)
    purchases = 4 + rng.negative_binomial(3, 0.25, size=(CUSTOMERS, 1))
    customers, ranks = np.nonzero(np.arange(len(products)) < purchases)
    columns = [f"c{customer + 1}" for customer in customers], [products[item] for item in choices[customers, ranks]]
    table = pa.Table.from_arrays([text_array(column) for column in columns], ["customer", "product"])
    if dated or orders:
        days = rng.uniform(0, 365, len(products))[choices[customers, ranks]] + rng.normal(0, 30, len(customers))
        times = NEW_YEAR + (days % 365 * 86400).astype(np.int64)
        table = table.append_column("time", as_arrow(times))
        if orders:
            months = times.astype("datetime64[s]").astype("datetime64[M]").astype(np.int64) % 12
            table = table.append_column("order_id", as_arrow(1 + 12 * customers + months))
    shop = read(table, items=_products(seed) if catalogue else None)
    return replace(shop, report=replace(shop.report, source="the synthetic sample shop"))


def _products(seed: int) -> pa.Table:
    rng, rows = np.random.default_rng([seed, 1]), []
    for (styles, goods), category, new in zip(
        HOBBIES.items(), CATEGORIES.split(", "), NEW_GOODS.split(", "), strict=True
    ):
        prices = {good: rng.lognormal(3.2, 0.8) for good in [*goods.split(", "), new]}
        for number, style in enumerate(styles.split(", ")):
            for good in goods.split(", ") if number else prices:
                name, price = f"{style} {good}", f"{int(prices[good] * rng.uniform(0.8, 1.25))}.99"
                in_stock = "yes" if rng.random() < 0.9 or good == new else "no"
                rows.append((name, name, category, style, price, in_stock))
    names = ["product", "title", "category", "style", "price", "in_stock"]
    return pa.Table.from_arrays([text_array(column) for column in zip(*rows, strict=True)], names)
