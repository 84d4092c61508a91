"""What any program needs: errors, limits, files, memory, threads and compiling. It knows nothing of clusters."""
