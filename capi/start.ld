/* Takes Go's constructor away from the loader, so that start.c can call it. */
SECTIONS {
    .go_constructor : {
        HIDDEN(um_gos_constructor = .);
        KEEP(*go.o(.init_array))
    }
}
INSERT BEFORE .init_array;
