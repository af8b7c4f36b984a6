<root BTCPP_format="4">
  <include path="manipulation.xml"/>
  <BehaviorTree ID="TidyUp">
    <Sequence name="TidyUp">
      <LookAtGoal view="{goal}"/>
      <!-- A run that was cut short may have left the fingers on the drawer's handle. -->
      <EmptyGripper/>
      <UntilTrialsEnd>
        <Sequence name="Step">
          <MoveToLookPose/>
          <Look view="{view}"/>
          <Eliminate view="{view}" goal="{goal}" appraisal="{appraisal}"/>
          <Judge appraisal="{appraisal}" view="{view}" goal="{goal}" most_motions="{most_motions}"/>
          <LearnFromMotion decision="{decision}" appraisal="{appraisal}"/>
          <Fallback name="UnlessDone">
            <TrialsHaveEnded/>
            <Sequence name="Move">
              <SelectMotion appraisal="{appraisal}" decision="{decision}" motion="{motion}"/>
              <Fallback name="Execute">
                <PerformAtOnce decision="{decision}"/>
                <Switch name="UnitMotion" case="{motion}">
                  <SubTree name="CloseLaptop" ID="Push" way="laptop_closing" view="{view}"/>
                  <SubTree name="OpenDrawer" ID="Pull" way="drawer_opening" view="{view}"/>
                  <SubTree name="CloseDrawer" ID="Push" way="drawer_closing" view="{view}"/>
                  <SubTree name="LidOnBox" ID="Carry" item="box_lid" to="box_top" view="{view}" to_view="{view}"/>
                  <SubTree name="LidOnTumbler" ID="Carry" item="tumbler_lid" to="tumbler_top" view="{view}" to_view="{view}"/>
                  <SubTree name="PlaceTumbler" ID="Carry" item="tumbler" to="tumbler" view="{view}" to_view="{goal}"/>
                  <SubTree name="PlaceCream" ID="Carry" item="cream" to="cream" view="{view}" to_view="{goal}"/>
                  <SubTree name="CreamInDrawer" ID="Carry" item="cream" to="drawer_inside" view="{view}" to_view="{view}"/>
                  <SubTree name="CreamInBox" ID="Carry" item="cream" to="box_inside" view="{view}" to_view="{view}"/>
                </Switch>
                <NoteFailedMotion motion="{motion}" most_failures="{most_failures}"/>
              </Fallback>
            </Sequence>
          </Fallback>
        </Sequence>
      </UntilTrialsEnd>
      <MoveToLookPose name="StandClear"/>
    </Sequence>
  </BehaviorTree>
</root>
