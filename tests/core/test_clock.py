from trialtree.core.clock import VirtualClock, WallClock


def test_virtual_clock_jumps_to_each_alarm_in_order_and_skips_cancelled_ones():
    clock, rung = VirtualClock(), []
    alarms = [clock.call_at(when, lambda: rung.append(clock.now())) for when in (3600, 2, 1)]
    clock.cancel(alarms[1])
    while clock.wait():
        pass
    assert rung == [1, 3600]


def test_virtual_time_starts_again_with_each_trial():
    clock = VirtualClock()
    clock.call_at(1, lambda: None)
    clock.call_at(2, lambda: None)
    clock.wait()
    clock.begin_trial()
    assert clock.now() == 0
    assert not clock.wait()


def test_wall_clock_never_rings_early():
    clock, rung = WallClock(), []
    due = clock.now() + 0.02
    clock.call_at(due, lambda: rung.append(clock.now()))
    while not rung:
        clock.wait()
    assert rung[0] >= due
