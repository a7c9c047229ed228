"""The frozen record of an analysis. The engine writes it, and everything after the engine reads only this."""
