"""Moves charged particles on springs with OpenMM's OpenCL platform, and checks them against its reference."""
import openmm

system = openmm.System()
bonds = openmm.HarmonicBondForce()
charges = openmm.NonbondedForce()
positions = [openmm.Vec3(i % 4 * 0.4, i // 4 % 4 * 0.4, i // 16 * 0.4) for i in range(64)]
for i in range(len(positions)):
    system.addParticle(12)
    charges.addParticle(0.1 if i % 2 else -0.1, 0.3, 0.5)
    if i % 2:
        bonds.addBond(i - 1, i, 0.35, 1000)
system.addForce(bonds)
system.addForce(charges)


def energy_on(platform: str) -> float:
    integrator = openmm.VerletIntegrator(0.001)
    context = openmm.Context(system, integrator, openmm.Platform.getPlatformByName(platform))
    context.setPositions(positions)
    integrator.step(20)
    return context.getState(getEnergy=True).getPotentialEnergy().value_in_unit(openmm.unit.kilojoule_per_mole)


expected = energy_on("Reference")
assert abs(energy_on("OpenCL") - expected) < 1e-3 * abs(expected)
print("right")
