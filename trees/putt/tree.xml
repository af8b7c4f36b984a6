<root BTCPP_format="4" main_tree_to_execute="Putt">
  <BehaviorTree ID="Putt">
    <Sequence name="Trial">
      <MoveJoints name="GoHome"/>
      <Fallback name="TeeUp">
        <SubTree ID="OnTee" _autoremap="true"/>
        <Sequence name="Fetch">
          <Locate object="ball" at="{stray}"/>
          <Pick at="{stray}" width="{ball_width}" grasp="{grasp}"/>
          <Place at="{tee}" grasp="{grasp}"/>
          <MoveJoints name="GoHome"/>
          <SubTree ID="OnTee" _autoremap="true"/>
        </Sequence>
        <Sequence name="AskForHelp">
          <MoveJoints name="GoHome"/>
          <EmptyGripper/>
          <PutBack object="ball"/>
          <SubTree ID="OnTee" _autoremap="true"/>
        </Sequence>
        <GiveUp/>
      </Fallback>
      <Locate object="hole" at="{hole}"/>
      <Measure from="{ball}" to="{hole}" dx="{hole_x}" dy="{hole_y}"/>
      <Propose/>
      <CloseGripper/>
      <Strike at="{ball}" heading="{heading}" speed="{speed}" offset="0;0;0.003"/>
      <MoveJoints name="GoHome"/>
      <Locate object="ball" wait="5" at="{rest}"/>
      <Measure from="{ball}" to="{rest}" dx="{roll_x}" dy="{roll_y}"/>
      <Measure from="{hole}" to="{rest}" distance="{miss}"/>
      <Score/>
      <Update/>
    </Sequence>
  </BehaviorTree>

  <BehaviorTree ID="OnTee">
    <Sequence name="Steps">
      <Locate object="ball" at="{ball}"/>
      <InRegion at="{ball}" centre="{tee}" radius="{tee_radius}"/>
    </Sequence>
  </BehaviorTree>
</root>
