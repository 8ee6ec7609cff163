"""Pictures of results and plans. Each is drawn on given axes and changes no Matplotlib setting."""
