"""The standard splits, downloaded once and checked against pinned sums."""

import os
from dataclasses import dataclass
from pathlib import Path

from lightcf.errors import LightcfError

_LIGHTGCN = "https://raw.githubusercontent.com/gusye1234/LightGCN-PyTorch/947ca2b3b1d2d3545b114145710cb06c4e57b3d2/data"
_SSLREC = "https://raw.githubusercontent.com/HKUDS/SSLRec/7597c31ce3f78c7497918d886b90df6d4d02cad5/datasets/general_cf"


@dataclass(frozen=True)
class StandardSplit:
    address: str
    sha256: dict[str, str]


STANDARD_SPLITS = {
    "gowalla": StandardSplit(
        f"{_LIGHTGCN}/gowalla",
        {
            "train.txt": "7244696fdeb23911319cf7b689f2e15a3c4c92549c873a5677b44e3f13cc3e62",
            "test.txt": "099a2a73924e4b754dc6efd730d764f492321b53c38eb93298850c83acf57be3",
        },
    ),
    "yelp2018": StandardSplit(
        f"{_LIGHTGCN}/yelp2018",
        {
            "train.txt": "1e9568725a9e833d0ac3bae01c94cd95367f73b3bb6104fd26b5f65ea5054093",
            "test.txt": "9cd9b37926cd1447a06625ffa7914527573fb097c10cb0bbdb1d1b8ded3742fe",
        },
    ),
    "lastfm": StandardSplit(
        f"{_LIGHTGCN}/lastfm",
        {
            "data1.txt": "c82af3228cbbda2f55a39244de09ed93292894f1d0d9f1908ebb57e27598fded",
            "test1.txt": "de4417c0e6123284ce59a0934bcf5288ec1ec8774a18a1eef453c9952dfa48f9",
        },
    ),
    "sparse-yelp": StandardSplit(
        f"{_SSLREC}/sparse_yelp",
        {
            "train_mat.pkl": "299c23b93952c3e4553c17d004a69651fda9419cfcbbce70df9c3f539de4ff43",
            "valid_mat.pkl": "c27cb28baba07184fa0331412ec7ec64e462b435b29483a94285f525fab74eb9",
            "test_mat.pkl": "289b445aab82a5059dfd9585f7dec289fd5963a56891e58ea372da5b5edd8d8a",
        },
    ),
}


def fetch(name: str) -> Path:
    """The folder of a standard split, after downloading whatever is missing or damaged."""
    import pooch

    split = STANDARD_SPLITS[name]
    folder = Path(os.environ.get("LIGHTCF_DATA") or pooch.os_cache("lightcf")).expanduser() / name
    for file, digest in split.sha256.items():
        address = f"{split.address}/{file}"
        try:
            pooch.retrieve(address, f"sha256:{digest}", file, folder)
        except (OSError, ValueError) as error:
            cause = "it does not have the expected checksum" if "SHA256" in str(error) else type(error).__name__
            raise LightcfError(
                f"Cannot download {address} ({cause}). Try again, or put the file in {folder}."
            ) from None
    return folder
