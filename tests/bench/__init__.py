"""Times Hornbeam beside its peers. Run it with ./dev bench."""
