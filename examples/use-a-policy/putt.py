import trialtree

putt = trialtree.load_policy("runs/putt")  # From: trialtree run putt --out runs/putt
for hole_y in (0.10, 0.15, 0.20):
    print(putt(hole_x=0.03, hole_y=hole_y))
