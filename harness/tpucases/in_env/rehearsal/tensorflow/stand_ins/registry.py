"""Which of them a rehearsal gets."""

from ...session import Session
from . import buckets, contents, former_tpu, listing, readers, records, todays_tpu


def install_stand_ins(session: Session) -> None:
    request = session.request
    serving = (buckets, readers) if request.stand_in or request.maps else ()
    for stand_in in (former_tpu, todays_tpu, listing, *serving, *((records, contents) if request.stand_in else ())):
        stand_in.install(session)
