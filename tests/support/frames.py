import pandas as pd


def values(frame):
    return {name: [None if pd.isna(value) else value for value in column.tolist()] for name, column in frame.items()}
