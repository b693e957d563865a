"""The Streamlit app behind `rag dashboard`. It writes nothing but people's marks."""
