"""What an experiment is. Flags, job files and Python keywords all make these objects, which load no heavy library."""
