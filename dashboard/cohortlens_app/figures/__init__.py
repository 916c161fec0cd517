"""Turn results into Plotly figures, tables and captions."""
