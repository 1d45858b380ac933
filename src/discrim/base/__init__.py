"""What every layer uses: messages, files, threads, partitions and progress."""
