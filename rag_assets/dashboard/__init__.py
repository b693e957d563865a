"""The Streamlit app behind `rag dashboard`. It only reads a store."""
