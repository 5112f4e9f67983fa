"""Descriptors of proteins, from their sequences."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from polysim.errors import PolysimError, located
from polysim.features.encoders import Encoder
from polysim.files import PathLike, read_text
from polysim.tables.rows import MAX_BYTES

ESM2 = "facebook/esm2_t6_8M_UR50D"
COMPONENTS = 8
MAX_PROTEINS = 10_000

# Mei, Liao, Zhou and Li (2005), doi:10.1002/bip.20296
VHSE = {
    "A": (0.15, -1.11, -1.35, -0.92, 0.02, -0.91, 0.36, -0.48),
    "C": (0.18, -1.67, -0.46, -0.21, 0.00, 1.20, -1.61, -0.19),
    "D": (-1.15, 0.67, -0.41, -0.01, -2.68, 1.31, 0.03, 0.56),
    "E": (-1.18, 0.40, 0.10, 0.36, -2.16, -0.17, 0.91, 0.02),
    "F": (1.52, 0.61, 0.96, -0.16, 0.25, 0.28, -1.33, -0.20),
    "G": (-0.20, -1.53, -2.63, 2.28, -0.53, -1.18, 2.01, -1.34),
    "H": (-0.43, -0.25, 0.37, 0.19, 0.51, 1.28, 0.93, 0.65),
    "I": (1.27, -0.14, 0.30, -1.80, 0.30, -1.61, -0.16, -0.13),
    "K": (-1.17, 0.70, 0.70, 0.80, 1.64, 0.67, 1.63, 0.13),
    "L": (1.36, 0.07, 0.26, -0.80, 0.22, -1.37, 0.08, -0.62),
    "M": (1.01, -0.53, 0.43, 0.00, 0.23, 0.10, -0.86, -0.68),
    "N": (-0.99, 0.00, -0.37, 0.69, -0.55, 0.85, 0.73, -0.80),
    "P": (0.22, -0.17, -0.50, 0.05, -0.01, -1.34, -0.19, 3.56),
    "Q": (-0.96, 0.12, 0.18, 0.16, 0.09, 0.42, -0.20, -0.41),
    "R": (-1.47, 1.45, 1.24, 1.27, 1.55, 1.47, 1.30, 0.83),
    "S": (-0.67, -0.86, -1.07, -0.41, -0.32, 0.27, -0.64, 0.11),
    "T": (-0.34, -0.51, -0.55, -1.06, -0.06, -0.01, -0.79, 0.39),
    "V": (0.76, -0.92, -0.17, -1.91, 0.22, -1.40, -0.24, -0.03),
    "W": (1.50, 2.06, 1.79, 0.75, 0.75, -0.13, -1.01, -0.85),
    "Y": (0.61, 1.60, 1.17, 0.73, 0.53, 0.25, -0.96, -0.52),
}
_UNSURE = "BJOUXZ"
_NUCLEOTIDES = re.compile("[ACGTN]{10,}|[ACGUN]{10,}")
_PDB_ENTITY = re.compile(r"(\d\w{3}_\d+|pdb_\w{8}_\d+)(?=\|)")
_UNIPROT = re.compile(r"(?:sp|tr)\|([^|\s]+)\|(\S+)")
_VERSIONED = re.compile(r"([A-Z]{2,3}_?\d{5,})\.\d+")


def read_fasta(path: PathLike) -> dict[str, str]:
    """Reads the proteins of a FASTA file.

    A name is a header's first word, or the whole header where that is needed to tell two apart.
    For the PDB's headers it is the entity, such as 1ABC_1.

    Args:
        path: The file.

    Returns:
        The sequences by name, in capital letters.

    Raises:
        PolysimError: If the file is not FASTA, has a name twice, or holds DNA or RNA.
    """
    entries: list[tuple[int, str, list[str]]] = []
    with located(path):
        for number, line in enumerate(
            map(str.strip, read_text(Path(path), MAX_BYTES).split("\n")), 1
        ):
            if line.startswith(">"):
                entries.append((number, line[1:].strip(), []))
            elif entries and not line.startswith((";", "#")):
                with located(f"line {number}"):
                    entries[-1][2].append(_residues(line))
            elif re.fullmatch("[A-Za-z]{25,}", line):
                raise PolysimError(f"line {number}: a sequence comes before any >name line")
        if not 0 < len(entries) <= MAX_PROTEINS:
            raise PolysimError(f"has {len(entries):,} >name lines; give 1 to {MAX_PROTEINS:,}")

        first_words = Counter(_first_word(header).casefold() for _, header, _ in entries)
        sequences, taken = {}, {""}
        for number, header, lines in entries:
            word = _first_word(header)
            name, sequence = word if first_words[word.casefold()] == 1 else header, "".join(lines)
            if name.casefold() in taken:
                raise PolysimError(f'line {number}: the name "{name}" is empty or comes twice')
            taken.add(name.casefold())
            if _is_nucleic(sequence) and _PDB_ENTITY.match(header):
                # The PDB's file of a complex has all its chains.
                warnings.warn(f'{path}: "{name}" is DNA or RNA, and is left out', stacklevel=2)
                continue
            with located(f"line {number}"):
                sequences[name] = _checked(name, sequence)
        if not sequences:
            raise PolysimError("holds DNA or RNA, and no protein")
    return sequences


def by_any_name(names: Iterable[str]) -> dict[str, str]:
    """Lists what a table may call each protein.

    That is the name itself, or any part that names one protein alone: the accession or the
    entry of sp|P00750|TPA_HUMAN, or NP_000921 for NP_000921.1.

    Args:
        names: The proteins' names in a FASTA file.

    Returns:
        The full names, by each such spelling in lower case.
    """
    own = {name.casefold(): name for name in names}
    parts = [
        (part.casefold(), name)
        for name in own.values()
        for pattern in (_UNIPROT, _VERSIONED)
        for match in [pattern.match(name)]
        for part in (set(match.groups()) if match else ())
    ]
    uses = Counter(part for part, _ in parts)
    return {part: name for part, name in parts if uses[part] == 1} | own


def _first_word(header: str) -> str:
    return entity[0] if (entity := _PDB_ENTITY.match(header)) else re.split(r"\s", header)[0]


def _residues(text: str) -> str:
    residues = re.sub(r"[\s\d.-]", "", text).rstrip("*").upper()
    if strays := set(residues) - {*VHSE, *_UNSURE}:
        raise PolysimError(f"{min(strays)!r} is not an amino acid")
    return residues


def _is_nucleic(sequence: str) -> bool:
    # Peptides such as (GA)n and (AG)nC are spelled with two or three of these letters.
    letters = len(set(sequence) - {"N"})
    return bool(_NUCLEOTIDES.fullmatch(sequence)) and letters >= 3 + (len(sequence) < 30)


def _checked(name: str, sequence: str) -> str:
    if not set(sequence) & set(VHSE):
        raise PolysimError(f'"{name}" has no sequence')
    if _is_nucleic(sequence):
        raise PolysimError(f'"{name}" is DNA or RNA, not a protein; remove or translate it')
    return sequence


def describe_proteins(proteins: Mapping[str, str] | PathLike, kind: str = "vhse") -> pd.DataFrame:
    """Turns proteins' sequences into a few numbers each.

    Args:
        proteins: A FASTA file, or a mapping from name to sequence.
        kind: "vhse" is the mean of each VHSE scale over the 20 standard residues. "esm2",
            or another encoder's name or folder, is its mean over the residues, reduced by
            PCA over these proteins.

    Returns:
        A row for each protein, by name, with up to eight columns.

    Raises:
        PolysimError: If a sequence is not a protein's, or the encoder cannot be used.

    Examples:
        >>> describe_proteins({"insulin A": "GIVEQCCTSICSLYQLENYCN"}).shape
        (1, 8)
    """
    given = proteins if isinstance(proteins, Mapping) else read_fasta(proteins)
    sequences = {name: _checked(name, _residues(text)) for name, text in given.items()}
    if kind.lower() == "vhse":
        counts = np.array(
            [[text.count(residue) for residue in VHSE] for text in sequences.values()]
        )
        prefix, vectors = "VHSE", counts @ np.array([*VHSE.values()]) / counts.sum(axis=1)[:, None]
    else:
        if len(set(sequences.values())) < 2:
            raise PolysimError("principal components need at least two different sequences")
        source = ESM2 if kind.lower().replace("-", "") == "esm2" else kind
        encoder = Encoder(source, with_special=False)
        with located(source):
            # ESM-2 has no J, which stands for leucine or isoleucine.
            texts = [text.replace("J", "X") for text in sequences.values()]
            embeddings = encoder(texts).astype(np.float64)
        scores, sizes, _ = np.linalg.svd(embeddings - embeddings.mean(axis=0), full_matrices=False)
        # n proteins span n - 1 directions; any more would be rounding error, scaled up.
        vectors = (scores * sizes)[:, sizes > 1e-4 * sizes[0]][:, :COMPONENTS]
        largest = np.take_along_axis(vectors, abs(vectors).argmax(axis=0)[None], 0)
        prefix, vectors = "PC", vectors * np.sign(largest)
    columns = [f"{prefix}{i + 1}" for i in range(vectors.shape[1])]
    return pd.DataFrame(vectors, pd.Index(list(sequences), name="protein"), columns)
