// What the loss of a device does to blocks.
#include "region.h"

// Makes intact blocks clean again, since the host still has their data. This is for a home that is about to go, or has
// failed.
void um_keep_intact(struct um_region *r, struct um_run run) {
    UM_EACH_RUN(intact, r, run, INTACT, DIRTY | CLEAN | LOST) um_mark(r, intact, STATE | INTACT, CLEAN);
}

// A blank block has no data to lose. A held block stays open until its last release.
void um_mark_lost(struct um_region *r, struct um_run run, struct um_attached_device *dev) {
    UM_EACH_RUN(lost, r, run, STATE, BLANK) {
        um_mark(r, lost, STATE, LOST);
        um_close(r, lost, HELD);
    }
    r->lost_on = dev;
}

// A peer has failed while it wrote the home's memory. What the host has is still right, and must be uploaded again.
// What only the home had is lost, unless the peer was only uploading.
void um_invalidate_home(struct um_region *r, struct um_run run, struct um_attached_device *culprit, bool only_uploads) {
    UM_EACH_RUN(clean, r, run, CLEAN | PARTLY_DIRTY | SNAPPED, 0) um_mark(r, clean, STATE | UPLOADED_EARLY, DIRTY);
    if (!only_uploads)
        UM_EACH_RUN(lost, r, run, INVALID | ARRIVING, 0) um_mark_lost(r, lost, culprit);
}
